# GMM systems with compensation in features and models, after Pinheiro: enrol in quiet, test in
# noise. Results: docs/classical-results.md. For the corpora, see docs/data.md.
data: ../../shared/data/english/manifest.csv
trials: ../../shared/data/english/trials.txt
train: ../../shared/data/train/manifest.csv
train_where: source=librispeech*
pair_clips: 400
model:
  - {name: [gmm-ubm, gmm-svm], mixtures: [16, 64, 256]}
  - {name: gmm-ubm, mixtures: 64, deltas: 0}
  - {name: gmm-ubm, mixtures: 64, compensation: [cms, cmvn, rasta, warp, dlfba, rasta+warp]}
  - {name: gmm-svm, mixtures: 64, compensation: [cmvn, warp]}
  - {name: gmm-ubm, mixtures: 64, method: [mapping, synthesis, union, union-speakers, fuzzy]}
  - {name: gmm-svm, mixtures: 64, method: nap}
stress:
  - noise:../../shared/data/noise@10,0
