# SalGAN's adversarial fine-tuning, as in Chao et al. 2018.
# Set `weights` to the authors' file; without it, training starts from ImageNet's VGG16.
network: salgan
steps: 5000
batch: 16
learning_rate: 3.0e-5
