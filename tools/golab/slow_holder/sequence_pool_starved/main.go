// An id allocator refills under its mutex, but open transactions have used up the connection pool.
// Decoys: report queries that wait for the same pool with no lock, and the exports that own it.
package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync"

	"golab/lab"
)

type memDriver struct{}
type memConn struct{}

func (memDriver) Open(string) (driver.Conn, error)  { return memConn{}, nil }
func (memConn) Prepare(string) (driver.Stmt, error) { return nil, errors.New("read only") }
func (memConn) Close() error                        { return nil }
func (c memConn) Begin() (driver.Tx, error)         { return c, nil }
func (memConn) Commit() error                       { return nil }
func (memConn) Rollback() error                     { return nil }

type allocator struct {
	db        *sql.DB
	table     string
	mu        sync.Mutex
	base, end int64
}

func (a *allocator) Alloc(ctx context.Context) (int64, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	lab.Root()
	if a.base == a.end {
		if err := a.refillLocked(ctx); err != nil {
			return 0, err
		}
	}
	a.base++
	return a.base, nil
}

func (a *allocator) refillLocked(ctx context.Context) error {
	row := a.db.QueryRowContext(ctx, "UPDATE seq SET n = n + 1000 WHERE t = ? RETURNING n", a.table)
	if err := row.Scan(&a.end); err != nil {
		return err
	}
	a.base = a.end - 1000
	return nil
}

func (a *allocator) Rebase(to int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.base, a.end = to, to
}

type Store struct {
	db  *sql.DB
	ids *allocator
}

func (s *Store) Insert(ctx context.Context, name string) error {
	id, err := s.ids.Alloc(ctx)
	if err != nil {
		return err
	}
	_, err = s.db.ExecContext(ctx, "INSERT INTO users VALUES (?, ?)", id, name)
	return err
}

func (s *Store) Count(ctx context.Context) (n int, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT count(*) FROM users").Scan(&n)
	return n, err
}

func (s *Store) Export(out chan<- string) error {
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	out <- "id,name"
	return tx.Commit()
}

func main() {
	sql.Register("mem", memDriver{})
	db, _ := sql.Open("mem", "")
	db.SetMaxOpenConns(2)
	s := &Store{db: db, ids: &allocator{db: db, table: "users"}}
	ctx := context.Background()
	go s.Export(make(chan string))
	go s.Export(make(chan string))
	lab.Settle()
	go s.Count(ctx)
	go s.Count(ctx)
	for i := 0; i < 7; i++ {
		go s.Insert(ctx, "guest")
	}
	lab.Settle()
	go s.ids.Rebase(50000)
	lab.Run("lock-contention")
}
