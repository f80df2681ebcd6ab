resources:
  - ../Base
