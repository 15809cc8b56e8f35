"""The local web page on which a chemist reviews a draft."""
