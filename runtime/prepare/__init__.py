"""From a picture to the model's input, and what the guards make of it."""
