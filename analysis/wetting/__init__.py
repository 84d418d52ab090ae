"""What a wetting run shows without a model: water bands, uptake, and proposed stages."""
