# Texture descriptors and transfer learning on spectrogram patches, after de Souza (2022).
# Needs the `textures` extra. Results: docs/classical-results.md. For the corpus, see docs/data.md.
data: ../../shared/data/english/manifest.csv
identify: 5-fold
split_by: file  # As in the paper.
impostors: 0
model:
  - name: texture
    descriptors: [lbp, lpq, bsif, mobilenet, vgg16, mobilenet+vgg16]
    patches: 5
    c: 1/100
    gamma: auto/0.002
  - {name: texture, descriptors: lbp+lpq+bsif, patches: [1, 3, 5, 10], c: 1/100, gamma: auto/0.002}
  - {name: texture, descriptors: lbp+lpq+bsif, svm: per-speaker, impostors: [5, 0], c: 100, gamma: auto}
