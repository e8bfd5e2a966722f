import java.util.ArrayList;
import java.util.List;

/** A Java program for check.py to inspect. */
public class Hoard {
    record Item(int[] numbers) {}

    static final List<Item> items = new ArrayList<>();

    static void hoard() {
        for (int i = 0; i < 50_000; i++) items.add(new Item(new int[100]));
    }

    public static void main(String[] args) {
        hoard();
        System.exit(7);
    }
}
