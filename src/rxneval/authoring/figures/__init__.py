"""Finding the captioned schemes, figures and tables of an article, and cropping them."""
