version: 1
# The Applications in examples/ name this repository, which is read from the working tree.
repos:
  https://git.example.com/shop/deploy.git: .
