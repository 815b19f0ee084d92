module golab

go 1.13
