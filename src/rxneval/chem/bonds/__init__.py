"""Bond graphs: perceiving, comparing and matching them."""
