"""Finding, straightening and reading plates: arrays in, records out."""
