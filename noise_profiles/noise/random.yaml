format: 2
summary: a new mix of hisses, buzzes, whistles and bursts for every clip
layers: 3
