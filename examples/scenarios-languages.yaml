# All six scenarios of Gomes (2022), on the bundled synthetic speech.
data: demo:test
model: [cnn-1d, resnet-small]
identify: 0.7
scenario:
  - speakers@80,60,40,20
  - files@80,60,40,20
  - length@50,75,125,150
  - drop-language:pt@100,50
  - add-speakers@1
  - add-speakers:pt@1,10
