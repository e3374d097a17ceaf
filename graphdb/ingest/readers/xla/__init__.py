"""What the readers of HLO and MLIR share: JAX's names, and the ops that XLA and StableHLO have in common."""
