"""Sets up Mosquitto on the office PC: its certificates, its users, and what each may do."""
