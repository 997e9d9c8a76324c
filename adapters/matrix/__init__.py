"""Matrix, on matrix-nio, with end-to-end encryption."""

from adapters.matrix.channel import MatrixChannel

__all__ = ["MatrixChannel"]
