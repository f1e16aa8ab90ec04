# The shipped network: saliency train --recipe compact OSIE EYECROWD SCENE -o compact.onnx
backbone: mobilenetv3_large_100.ra_in1k
frozen_stages: 2
steps: 3400
batch: 16
learning_rate: 2.0e-3
backbone_rate: 4.0e-4
teacher:
  backbone: vit_small_patch14_reg4_dinov2.lvd142m
