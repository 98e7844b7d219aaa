"""From raw scores to decisions: reference samples, the tail model, combination and selection."""
