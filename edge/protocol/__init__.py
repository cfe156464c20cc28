"""What stations and the plant exchange, and the rules that both apply to it."""
