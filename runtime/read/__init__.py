"""From a file or its bytes to upright sRGB pixels."""
