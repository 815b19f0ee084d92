// Policies are reloaded under an embedded write lock from a database pool that is exhausted; checks queue.
// Decoys: a report that waits for the same pool without the lock, and an export that keeps the connection.
package main

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync"

	"golab/lab"
)

type memDriver struct{}
type memConn struct{}

func (memDriver) Open(string) (driver.Conn, error)  { return memConn{}, nil }
func (memConn) Prepare(string) (driver.Stmt, error) { return nil, errors.New("no such table") }
func (memConn) Begin() (driver.Tx, error)           { return memConn{}, nil }
func (memConn) Close() error                        { return nil }
func (memConn) Commit() error                       { return nil }
func (memConn) Rollback() error                     { return nil }

type adapter struct{ db *sql.DB }

func (a adapter) column(query string) (values []string, err error) {
	rows, err := a.db.Query(query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var v string
		rows.Scan(&v)
		values = append(values, v)
	}
	return values, rows.Err()
}

type Enforcer struct {
	sync.RWMutex
	store adapter
	rules []string
}

func (e *Enforcer) LoadPolicy() (err error) {
	e.Lock()
	defer e.Unlock()
	lab.Root()
	e.rules, err = e.store.column("SELECT rule FROM policy")
	return err
}

func (e *Enforcer) Enforce(subject string) bool {
	e.RLock()
	defer e.RUnlock()
	for _, rule := range e.rules {
		if rule == subject {
			return true
		}
	}
	return false
}

func usageReport(store adapter) { store.column("SELECT name FROM project") }

func export(db *sql.DB, out chan<- string) {
	if tx, err := db.Begin(); err == nil {
		defer tx.Rollback()
		out <- "header"
	}
}

func main() {
	sql.Register("mem", memDriver{})
	db, _ := sql.Open("mem", "")
	db.SetMaxOpenConns(1)
	go export(db, make(chan string))
	lab.Settle()
	e := &Enforcer{store: adapter{db}}
	go usageReport(e.store)
	go e.LoadPolicy()
	lab.Settle()
	for i := 0; i < 12; i++ {
		go e.Enforce("robot")
	}
	lab.Run("lock-contention")
}
