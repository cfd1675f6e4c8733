services:
  main:
    depends_on:
      depot:
        condition: service_healthy
  depot:
    build: depot
    healthcheck:
      test: wget -q -O /dev/null http://127.0.0.1:8000/delays.csv
      interval: 1s
