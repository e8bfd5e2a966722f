import java.util.Arrays;

/** Prints what the command line gave it, and the resource that -Dresource names. */
public class Echo {
    public static void main(String[] args) throws Exception {
        boolean asserting = false;
        assert asserting = true;
        System.out.println(String.join(" ", Arrays.toString(args), System.getProperty("word"), String.valueOf(asserting)));
        if (System.getProperty("resource") != null) Echo.class.getResourceAsStream(System.getProperty("resource")).transferTo(System.out);
    }
}
