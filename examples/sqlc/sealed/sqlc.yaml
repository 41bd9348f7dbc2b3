version: "2"
sql:
  - engine: postgresql
    schema: schema.sql
    queries: query.sql
    gen:
      go:
        package: db
        out: db
        sql_package: pgx/v5
        rename:
          title_sealed: Title
          body_sealed: Body
        overrides:
          - { column: notes.*_sealed, go_type: github.com/sealdex/sealdex/engine/sealrow.Text }
