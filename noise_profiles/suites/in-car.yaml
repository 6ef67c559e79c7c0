format: 2
version: 1
summary: generated cabin noise, a passenger, short commands and hands-free calls; 12 conditions
stress:
  - noise:car@10,5,0,-5,-10
  - noise:car@0+noise:talker@15,5
  - length:seconds@2,1+noise:car@0
  - noise:car@0+level:gain@20
  - noise:car@0+codec:g722
  - noise:car@0+filter:telephone+codec:g711
