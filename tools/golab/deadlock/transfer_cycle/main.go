// Two locks of one type are taken in opposite orders by a plain function.
package main

import (
	"sync"

	"golab/lab"
)

type account struct {
	balance int
	mu      sync.Mutex
}

func transfer(from, to *account, amount int) {
	from.mu.Lock()
	lab.Holder()
	lab.Settle()
	to.mu.Lock()
	from.balance -= amount
	to.balance += amount
	to.mu.Unlock()
	from.mu.Unlock()
}

func (a *account) Balance() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.balance
}

func main() {
	alpha, beta := &account{}, &account{}
	go transfer(alpha, beta, 1)
	go transfer(beta, alpha, 2)
	lab.Settle()
	go alpha.Balance()
	go alpha.Balance()
	lab.Run("deadlock")
}
