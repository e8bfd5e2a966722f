#include "base/slab.h"

#include <string.h>

/* As far as a record_id reaches. */
#define MOST_SIDE_PAGES ((WORD << 32) / SIDE_PAGE)

/* Huge pages start this far in. */
#define SMALL_SIDE_PAGES (16 * MIB)

static size_t side_reserved_bytes(const side_memory *side) {
    return side->page_count * (SIDE_PAGE + sizeof(side_page));
}

static bool open_ahead(side_memory *side) {
    size_t pages = 2 * (size_t)side->high + MIB / SIDE_PAGE;
    return os_range_open(&side->descriptors, pages * sizeof(side_page)) &&
           os_range_open(&side->records, pages * SIDE_PAGE);
}

bool side_create(side_memory *side, ledger *account, size_t bytes, size_t limit,
                 bool faults_may_be_huge) {
    *side = (side_memory){.ledger = account,
                          .high = 1, /* so that no record has the id zero */
                          .page_count = (uint32_t)min_size(bytes / SIDE_PAGE, MOST_SIDE_PAGES),
                          .most_warm = (uint32_t)(min_size(limit / 32, 8 * MIB) / SIDE_PAGE)};
    side->base = os_reserve_closed(side_reserved_bytes(side), OS_HUGE_PAGE, false);
    if (!side->base) return false;
    bytes = (size_t)side->page_count * SIDE_PAGE;
    side->pages = (side_page *)(side->base + bytes);
    side->records = (os_range){.start = side->base, .most = bytes, .has_addresses = true};
    side->descriptors =
        (os_range){.start = (char *)side->pages, .most = side->page_count * sizeof(side_page)};
    if (faults_may_be_huge)
        os_use_huge_pages(side->base + SMALL_SIDE_PAGES, excess(bytes, SMALL_SIDE_PAGES), true);
    return open_ahead(side);
}

void side_destroy(side_memory *side) {
    os_range_forget(&side->records);
    os_release_closed(side->base, side_reserved_bytes(side));
}

bool side_has_room(side_memory *side) {
    if (LIKELY(side->high <= side->records.open / SIDE_PAGE / 2) || side->warm || side->cold)
        return true;
    return open_ahead(side) && side->high < side->page_count / 4 * 3;
}

/* ---- Pages ---- */

static char *page_start(const side_memory *side, uint32_t number) {
    return side->base + (size_t)number * SIDE_PAGE;
}

static uint32_t page_around(const side_memory *side, const void *address) {
    return (uint32_t)((size_t)((const char *)address - side->base) / SIDE_PAGE);
}

static uint32_t take_page(side_memory *side) {
    uint32_t *list = side->warm ? &side->warm : &side->cold, number = *list;
    if (!number) open_ahead(side);
    if (!number && side->high == side->records.open / SIDE_PAGE)
        FATAL("the collector's side tables have outgrown the memory that they may have");
    if (side->warm) {
        side->warm_count--;
    } else {
        ledger_charge(side->ledger, SIDE_PAGE);
    }
    if (!number) return side->high++;
    *list = side->pages[number].next;
    side->pages[number] = (side_page){0};
    return number;
}

static void cool_pages(side_memory *side, uint32_t kept) {
    for (; side->warm_count > kept; side->warm_count--) {
        uint32_t number = side->warm;
        side->warm = side->pages[number].next;
        side->pages[number].next = side->cold;
        side->cold = number;
        os_discard(page_start(side, number), SIDE_PAGE);
        ledger_refund(side->ledger, SIDE_PAGE);
    }
}

static void give_page(side_memory *side, uint32_t number) {
    side->pages[number].next = side->warm;
    side->warm = number;
    side->warm_count++;
    cool_pages(side, side->most_warm);
}

void side_trim(side_memory *side) { cool_pages(side, 0); }

/* ---- Slabs ---- */

static bool page_is_full(const side_page *page, size_t size) {
    return !page->free && page->fresh + size > SIDE_PAGE;
}

static void list_page(side_memory *side, slab *owner, uint32_t number) {
    side->pages[number].next = owner->with_room;
    side->pages[number].previous = 0;
    side->pages[owner->with_room].previous = number;
    owner->with_room = number;
}

static void unlist_page(side_memory *side, slab *owner, const side_page *page) {
    *(page->previous ? &side->pages[page->previous].next : &owner->with_room) = page->next;
    side->pages[page->next].previous = page->previous;
}

void *slab_take(side_memory *side, slab *from, size_t size) {
    if (UNLIKELY(!from->with_room)) list_page(side, from, take_page(side));
    side_page *page = &side->pages[from->with_room];
    void *record;
    if (page->free) {
        record = record_at(side, page->free);
        memcpy(&page->free, record, sizeof page->free);
    } else {
        record = page_start(side, from->with_room) + page->fresh;
        page->fresh += (uint16_t)size;
    }
    page->used++;
    if (page_is_full(page, size)) unlist_page(side, from, page);
    return record;
}

void slab_give(side_memory *side, slab *to, void *record, size_t size) {
    uint32_t number = page_around(side, record);
    side_page *page = &side->pages[number];
    if (page_is_full(page, size)) list_page(side, to, number);
    memcpy(record, &page->free, sizeof page->free);
    page->free = id_of_record(side, record);
    if (--page->used) return;
    unlist_page(side, to, page);
    give_page(side, number);
}

/* ---- Piles. A page's first word is where the top was before it. ---- */

void *pile_push(side_memory *side, pile *onto, size_t size) {
    char *place = onto->top;
    if (UNLIKELY(-(uintptr_t)place % SIDE_PAGE < size)) {
        spin_acquire(&side->lock);
        uint32_t number = take_page(side);
        spin_release(&side->lock);
        *(char **)page_start(side, number) = place;
        place = page_start(side, number) + WORD;
    }
    STORE(onto->top, place + size);
    return place;
}

void pile_pop(side_memory *side, pile *from, void *entry, size_t size) {
    char *top = from->top - size;
    memcpy(entry, top, size);
    if (UNLIKELY((uintptr_t)top % SIDE_PAGE == WORD)) {
        uint32_t number = page_around(side, top);
        top = *(char **)page_start(side, number);
        spin_acquire(&side->lock);
        give_page(side, number);
        spin_release(&side->lock);
    }
    STORE(from->top, top);
}
