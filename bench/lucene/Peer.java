import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.StringJoiner;

import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.CharArraySet;
import org.apache.lucene.analysis.en.EnglishAnalyzer;
import org.apache.lucene.document.Document;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.TextField;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.LogByteSizeMergePolicy;
import org.apache.lucene.index.Term;
import org.apache.lucene.search.BooleanClause.Occur;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.PrefixQuery;
import org.apache.lucene.search.Query;
import org.apache.lucene.search.ScoreDoc;
import org.apache.lucene.store.Directory;
import org.apache.lucene.store.FSDirectory;
import org.apache.lucene.util.QueryBuilder;

/**
 * Lucene as a peer of the benchmark. Its arguments are a file with one text in each line, and a
 * folder for the index. It answers each line of input with lines of numbers, and times itself:
 *
 * <pre>
 * index                      the nanoseconds to build the index afresh
 * KIND TAB query TAB query   for each query, its nanoseconds and then the numbers of its best texts
 * </pre>
 */
public class Peer {
    static final String FIELD = "text";
    static final int TOP = 10;

    final Analyzer analyzer = new EnglishAnalyzer(CharArraySet.EMPTY_SET);
    final QueryBuilder builder = new QueryBuilder(analyzer);
    final List<String> texts;
    final Directory directory;
    IndexSearcher searcher;

    Peer(String textFile, String folder) throws IOException {
        texts = Files.readAllLines(Path.of(textFile));
        directory = FSDirectory.open(Path.of(folder));
    }

    public static void main(String[] args) throws IOException {
        Peer peer = new Peer(args[0], args[1]);
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            System.out.println(line.equals("index") ? peer.index() : peer.pass(line.split("\t")));
        }
    }

    String index() throws IOException {
        if (searcher != null) {
            searcher.getIndexReader().close();
        }
        System.gc();
        long start = System.nanoTime();
        IndexWriterConfig config = new IndexWriterConfig(analyzer)
            .setOpenMode(IndexWriterConfig.OpenMode.CREATE)
            .setRAMBufferSizeMB(256)
            .setUseCompoundFile(false)
            .setMergePolicy(new LogByteSizeMergePolicy()); // it keeps the texts in order
        try (IndexWriter writer = new IndexWriter(directory, config)) {
            Field field = new TextField(FIELD, "", Field.Store.NO);
            Document document = new Document();
            document.add(field);
            for (String text : texts) {
                field.setStringValue(text);
                writer.addDocument(document);
            }
            writer.forceMerge(1);
        }
        searcher = new IndexSearcher(DirectoryReader.open(directory));
        searcher.setQueryCache(null);
        return Long.toString(System.nanoTime() - start);
    }

    String pass(String[] request) throws IOException {
        StringJoiner lines = new StringJoiner("\n");
        for (int i = 1; i < request.length; i++) {
            long start = System.nanoTime();
            ScoreDoc[] best = searcher.search(parse(request[0], request[i]), TOP).scoreDocs;
            long took = System.nanoTime() - start;
            StringBuilder line = new StringBuilder().append(took);
            for (ScoreDoc hit : best) {
                line.append(' ').append(hit.doc);
            }
            lines.add(line);
        }
        return lines.toString();
    }

    Query parse(String kind, String text) {
        switch (kind) {
        case "any":
            return builder.createBooleanQuery(FIELD, text, Occur.SHOULD);
        case "all":
            return builder.createBooleanQuery(FIELD, text, Occur.MUST);
        case "phrase":
            return builder.createPhraseQuery(FIELD, text);
        case "prefix":
            return new PrefixQuery(new Term(FIELD, text));
        default:
            throw new IllegalArgumentException("there is no kind of query called " + kind);
        }
    }
}
