"""What serves only the recipes in `recipes/earlier`, which made earlier releases' models."""
