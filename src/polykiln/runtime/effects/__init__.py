"""What is made live from a few parameters, and how it joins a frame."""
