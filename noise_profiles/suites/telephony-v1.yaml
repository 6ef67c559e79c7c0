format: 1
version: 1
summary: the first version, which needs no system library; 14 conditions
stress:
  - filter:telephone
  - filter:telephone+codec:g711
  - codec:g722
  - filter:telephone+codec:gsm
  - codec:opus@16,12,8,6
  - codec:opus@12+loss:bursts@5,10,20
  - noise:babble@20,10,5+filter:telephone+codec:g711
