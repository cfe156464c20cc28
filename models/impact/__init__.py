"""What a station runs: the hit, its checks, features, the mixture and the verdict."""
