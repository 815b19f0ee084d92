// A constructor forgets to make a channel, and a method sends on it.
package main

import "golab/lab"

type Notifier struct {
	name   string
	events chan string
}

func (n *Notifier) Notify(event string) {
	n.events <- n.name + ": " + event
}

func main() {
	go (&Notifier{name: "volumes"}).Notify("attached")
	lab.Settle()
	lab.Run("channel-blocked")
}
