// Command notes keeps people's notes in the Postgres database at $DATABASE_URL, with GORM.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"
)

// A User is known by an e-mail address.
type User struct {
	ID    uint
	Email string `gorm:"uniqueIndex;not null"`
	Notes []Note
}

// A Note is one user's.
type Note struct {
	gorm.Model
	UserID uint
	User   User
	Title  string
	Body   string `gorm:"index:notes_search,type:gin,expression:to_tsvector('english'\\, body)"`
}

func open() (*gorm.DB, error) {
	db, err := gorm.Open(postgres.Open(os.Getenv("DATABASE_URL")))
	if err != nil {
		return nil, err
	}
	return db, db.AutoMigrate(&User{}, &Note{})
}

func add(db *gorm.DB, email, title, body string) error {
	var user User
	if err := db.FirstOrCreate(&user, User{Email: email}).Error; err != nil {
		return err
	}
	note := Note{UserID: user.ID, Title: title, Body: body}
	if err := db.Create(&note).Error; err != nil {
		return err
	}
	fmt.Println("added", note.ID)
	return nil
}

func extend(db *gorm.DB, number, more string) error {
	id, err := strconv.Atoi(number)
	if err != nil {
		return err
	}
	var note Note
	if err := db.First(&note, id).Error; err != nil {
		return err
	}
	note.Body += " " + more
	return db.Save(&note).Error
}

func list(db *gorm.DB, email string) error {
	var user User
	err := db.Preload("Notes", func(db *gorm.DB) *gorm.DB { return db.Order("id") }).First(&user, "email = ?", email).Error
	for _, note := range user.Notes {
		fmt.Printf("%d %s: %s\n", note.ID, note.Title, note.Body)
	}
	return err
}

func find(db *gorm.DB, words string) error {
	var notes []Note
	err := db.Joins("User").Find(&notes, "to_tsvector('english', body) @@ websearch_to_tsquery('english', ?)", words).Error
	for _, note := range notes {
		fmt.Printf("%d %s, by %s\n", note.ID, note.Title, note.User.Email)
	}
	return err
}

func run(args []string) error {
	db, err := open()
	switch {
	case err != nil:
		return err
	case len(args) == 4 && args[0] == "add":
		return add(db, args[1], args[2], args[3])
	case len(args) == 3 && args[0] == "extend":
		return extend(db, args[1], args[2])
	case len(args) == 2 && args[0] == "list":
		return list(db, args[1])
	case len(args) == 2 && args[0] == "find":
		return find(db, args[1])
	}
	return errors.New("usage: notes add EMAIL TITLE BODY | extend ID TEXT | list EMAIL | find WORDS")
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}
