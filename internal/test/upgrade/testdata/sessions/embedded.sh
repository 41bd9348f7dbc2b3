sealdex demo
block getting-started.2
block getting-started.3
block getting-started.4
block getting-started.5
block getting-started.6

block operations.1
block operations.2
block operations.3
block operations.4
block operations.7
block operations.8
