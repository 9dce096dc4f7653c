# ZCA that leaves small directions small. The paper does not state its epsilon.
defaults: [zca, _self_]
epsilon: 0.01
