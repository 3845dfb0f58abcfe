"""Long runs of the real daemon under faults. The tests make short ones."""
