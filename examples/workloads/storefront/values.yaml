image: registry.example.com/shop/storefront:1.4.2
replicas: 1
labels: {}
