# The speaker, file and length scenarios of Gomes (2022). They work for any --model: an embedding
# system enrols again and a classifier trains again. The language scenarios are in
# scenarios-languages.yaml, since they need multilingual speakers. For the corpus, see docs/data.md.
data: ../../shared/data/english/manifest.csv
model: [cnn-1d, resnet-small]
identify: 0.7
scenario:
  - speakers@80,60,40,20
  - files@80,60,40,20
  - length@50,75,125,150
  - add-speakers@1
