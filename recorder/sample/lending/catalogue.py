"""The books that the library owns."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Book:
    code: str
    title: str
    copies: int = 1


@dataclass
class Catalogue:
    books: dict[str, Book] = field(default_factory=dict)

    def add(self, book: Book) -> None:
        """Add a book. Its code must be new, and it needs at least one copy."""
        if book.code in self.books:
            raise ValueError(f"{book.code} is already in the catalogue")
        if book.copies < 1:
            raise ValueError("a book needs at least one copy")
        self.books[book.code] = book

    def get(self, code: str) -> Book:
        """The book with this code."""
        if code not in self.books:
            raise KeyError(f"no book has the code {code}")
        return self.books[code]

    def search(self, words: str) -> list[Book]:
        """The books whose title contains `words`, in the order of their titles."""
        found = [book for book in self.books.values() if words in book.title]
        return sorted(found, key=lambda book: book.title)
