# SalGAN360's fine-tuning on cube faces (Chao et al. 2018). Set `weights` to SalGAN's file.
network: salgan
steps: 5000
batch: 16
learning_rate: 3.0e-5
adversarial:
  statistics: "2017"
