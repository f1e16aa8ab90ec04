"""SalGAN360, motion and faces on the sphere."""
