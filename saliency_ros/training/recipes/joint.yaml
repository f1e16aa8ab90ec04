# Trains all of a network that has people and faces further, on more pictures.
network: joint
backbone: mobilenetv3_large_100.ra_in1k
frozen_stages: 2
bfloat16: true
steps: 8000
batch: 20
learning_rate: 2.0e-3
backbone_rate: 1.0e-3
teacher:
  backbone: vit_small_patch14_reg4_dinov2.lvd142m
  layers: 3
  steps: 1500
  share: 0.85
  feature_weight: 4.0
