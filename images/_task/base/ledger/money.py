def format_amount(cents, currency):
    whole, fraction = divmod(cents, 100)
    return f"{whole}.{fraction:02d} {currency}"


def split_evenly(cents, people):
    share = cents // people
    return [share] * people
