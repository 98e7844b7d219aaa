"""Graph statistics: isolated stars, triangles, distances and neighbor proximity."""
