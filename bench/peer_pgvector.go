package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// pgvector is an exact scan in Postgres at its fastest: unit vectors stored in line rather than
// in TOAST, and ordered by inner product.
type pgvector struct {
	ctx  context.Context
	conn *pgx.Conn
}

func (b *bench) newPgvector(vectors [][]float32) (*pgvector, error) {
	database, err := b.newDatabase()
	if err != nil {
		return nil, err
	}
	conn, err := pgx.Connect(b.ctx, database)
	if err != nil {
		return nil, err
	}
	b.onClose(func() error { return conn.Close(context.Background()) })
	var available bool
	if err := conn.QueryRow(b.ctx, `SELECT EXISTS (SELECT FROM pg_available_extensions WHERE name = 'vector')`).Scan(&available); err != nil {
		return nil, err
	}
	if !available {
		return nil, skipped("it needs pgvector")
	}
	_, err = conn.Exec(b.ctx, fmt.Sprintf(`CREATE EXTENSION vector;
		CREATE TABLE embeddings (id int, embedding vector(%d));
		ALTER TABLE embeddings ALTER embedding SET STORAGE PLAIN`, len(vectors[0])))
	if err != nil {
		return nil, err
	}
	var inserts pgx.Batch
	for row, v := range vectors {
		inserts.Queue(`INSERT INTO embeddings VALUES ($1, $2::real[])`, row, v)
	}
	if err := conn.SendBatch(b.ctx, &inserts).Close(); err != nil {
		return nil, err
	}
	_, err = conn.Exec(b.ctx, `VACUUM ANALYZE embeddings`)
	return &pgvector{b.ctx, conn}, err
}

func (p *pgvector) nearest(query []float32) ([]int, error) {
	// The subquery makes the vector once, and not once a row. CollectRows returns the error.
	rows, _ := p.conn.Query(p.ctx, `SELECT id FROM embeddings ORDER BY embedding <#> (SELECT $1::real[]::vector) LIMIT $2`, query, nearestK)
	return pgx.CollectRows(rows, pgx.RowTo[int])
}
