image: ubuntu:24.04
network: none
memory: 1GiB
