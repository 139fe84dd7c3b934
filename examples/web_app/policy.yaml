# The services reach one another. Beyond them there is only PyPI.
version: 1
registries: [pypi]
