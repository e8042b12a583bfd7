"""One plain `nn.Module` per file, each importable with PyTorch alone."""
