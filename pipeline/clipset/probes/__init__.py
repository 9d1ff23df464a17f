"""What is measured in pictures, and guessed from them."""
