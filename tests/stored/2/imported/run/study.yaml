format: 2
data: ../test
model:
- embeddings:../perturbed/x.npz
stress:
- noise:white@5
side: test
snr_reference: active
