# Invented limits, for trying the commands with synthetic-kaolin.csv. The best grade comes first.
grades:
  top:
    Fe2O3: {max: 0.60}
    TiO2: {max: 0.20}
    Kaolinite: {min: 85}
  medium:
    Fe2O3: {max: 1.10}
    Kaolinite: {min: 78}
  poor:
    Fe2O3: {max: 2.50}
