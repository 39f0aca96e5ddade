"""From the model's input to each pass's scores."""
